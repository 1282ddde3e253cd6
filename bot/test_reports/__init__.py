"""Test reports: reads them from artifacts, keeps each test's history, and says which tests failed or got slower."""
