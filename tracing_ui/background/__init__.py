"""Queues, worker heartbeats and the sweep that enqueues whatever is overdue."""
