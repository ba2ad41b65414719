__version__ = "0.1.0"
ASSISTANT_ARGUMENT = "--assist-catalog"  # how the catalog starts this program to read logs on another core
