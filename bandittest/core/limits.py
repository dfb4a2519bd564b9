"""The largest inputs that are accepted; docs/api.md states them."""

MAX_ARMS = 10_000
MAX_SEGMENTS = 100
MAX_FORMULA_LENGTH = 2_000
MAX_FORMULA_DEPTH = 10
MAX_COVARIATE_COLUMNS = 2_000
MAX_COEFFICIENTS = 200
MAX_PLANS = 1_000
MAX_DIGITS = 2_000
MAX_LEVELS = 1_000_000
MAX_RUNS = 10_000_000
MAX_JOBS = 10_000
MAX_ROWS = 1_000_000_000
MAX_LOGGED_ROWS = 100_000_000  # of a simulated trial that is held in memory
MAX_SIMULATED_ROWS = 1_000_000_000_000
# Rows times arms times re-runs, for a built-in rule and for one written in Python.
MAX_STEPS, MAX_PYTHON_STEPS = 10_000_000_000, 100_000_000
MAX_REWARD = 1e70  # so that its fourth power does not overflow
# A compressed file may unpack to this many bytes, or to this many times its size if that is more.
MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO = 1_000_000_000, 100
MAX_LINE_LENGTH = 16_000_000
MAX_FILE_COLUMNS = 100_000
MAX_CELLS = 20_000_000  # where a few cells can span a vast grid: a sheet, or a copy of JSON Lines

# One budget for false alarms: a sound log is refused at most this often at one look. No log meets
# more than ten checks that chance can set off, and each has an equal part.
FALSE_ALARMS = 1e-3
ALARM = FALSE_ALARMS / 10
