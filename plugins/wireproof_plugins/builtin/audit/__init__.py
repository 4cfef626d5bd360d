"""The `audit` command and tool, which judge recorded traffic without a contract."""
