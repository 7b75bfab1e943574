"""What keeps a saved fit from giving a wrong number in silence. It all works from the `Stored` of the fit's class."""
