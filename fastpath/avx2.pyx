"""The engine, built with AVX2. It is imported only on processors that have it."""

include "all.pxi"
