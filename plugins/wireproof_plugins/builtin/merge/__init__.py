"""Joins the JSON reports of several runs into one. The report of one run is called a *shard* here.

`shards` loads them, `agreement` refuses those that do not belong together, and `joining` and `coverage`
join the rest.
"""
