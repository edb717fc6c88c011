"""Finding and subtyping mitotic figures. Arrays in and out."""
