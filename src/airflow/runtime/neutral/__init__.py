"""The part of the runtime that reads the run plan. It imports nothing from Airflow, so any scheduler could use it."""
