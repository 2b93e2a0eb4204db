"""What every service needs to be operated: logs, metrics, health, and a clean stop."""
