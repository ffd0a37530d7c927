"""The examiner's desk: server-rendered pages and the HTTP API."""
