"""Running the tests that come with findings, and applying their patches."""
