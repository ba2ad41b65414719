"""Finding and mending what keeps DSH from listing its sessions."""
