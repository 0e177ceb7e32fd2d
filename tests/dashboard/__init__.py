"""A package, so that its files share one service and one browser, and both end with its last test."""
