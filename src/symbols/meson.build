# Unwinding and symbols.
