"""The Celery workers that run jobs, and the sweeper that keeps the records true."""
