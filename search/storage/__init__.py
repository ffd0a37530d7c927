"""Which text of a filing is stored on which side, and how processes share documents without locks."""
