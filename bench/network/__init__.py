"""A network of many routers."""
