# Crash reports.
