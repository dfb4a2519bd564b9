"""Large logs, aggregated where they live and handed to the ordinary reader as weighted lines.

`plan` sorts the columns into keys and variables, `sums` is the one query that every engine runs,
`review` asks whether its cells can give the rows' answer, and `points` turns them into lines.
"""
