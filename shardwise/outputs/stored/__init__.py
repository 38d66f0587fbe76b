"""The formats that one release writes and every later one must read."""
