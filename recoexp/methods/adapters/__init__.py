"""Other libraries' models as methods. Each library is an extra, imported only when it is named."""
