"""The options of each stage. They import no library, so help answers at once."""
