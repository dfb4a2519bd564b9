"""A small trial with sites, and its sandwich errors by dense algebra."""

import numpy as np
import pandas as pd


def simulated(arms=3, size=600):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"arm": rng.integers(arms, size=size), "x": rng.normal(size=size)})
    log["site"] = rng.integers(30, size=size)
    return log.assign(y=log["x"] + 0.1 * log["arm"] + rng.uniform(-1, 1, size) + log["site"] / 30)


def bell_mccaffrey(design, column, reward, cluster):
    """Return the CR2 standard error of a column and its degrees of freedom, by dense algebra."""
    solve = np.linalg.pinv(design)
    left = np.eye(len(design)) - design @ solve
    columns = []
    for rows_in in cluster == np.unique(cluster)[:, None]:
        values, vectors = np.linalg.eigh(left[rows_in][:, rows_in])
        root = vectors * np.where(values > 1e-9, values, np.inf) ** -0.5 @ vectors.T
        columns.append(left[:, rows_in] @ root @ solve[column, rows_in])
    columns = np.transpose(columns)
    values = np.linalg.eigvalsh(columns.T @ columns)
    return np.linalg.norm(reward @ columns), values.sum() ** 2 / (values**2).sum()
