"""From results to what people read: findings, figures, tables and the page."""
