"""Joins the JSON reports of several runs into one. The report of one run is called a *shard* here."""
