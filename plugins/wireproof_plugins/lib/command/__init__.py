"""What commands share: options, config, gates, baselines and the delivery of a report."""
