"""What all resources share of HTTP: the caller, bodies, documents and errors."""
