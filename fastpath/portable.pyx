"""The engine, built for any 64-bit processor."""

include "all.pxi"
