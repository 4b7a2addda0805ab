"""The HTTP service. A resource's module holds its operations, and then the routes that call them."""
