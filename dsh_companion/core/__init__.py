"""Everything the app does, without Qt: typed values in, typed values out."""
