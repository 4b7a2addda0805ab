"""The HTTP API. It stores uploads, queues jobs and serves results; heavy work goes to child processes."""
