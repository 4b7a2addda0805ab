"""All work that grows with a user's input, and the capped processes that do it for the API."""
