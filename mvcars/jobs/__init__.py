"""What the API and the workers share: settings, records in Redis, the file store and child processes."""
