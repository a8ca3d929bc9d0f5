"""`python worker.py` runs the Temporal worker. `threadwork/worker_process.py` has its activities and tuning."""

from threadwork.worker_process import TUNING, main, run_worker
from workflows.catalogue import SANDBOX, WORKFLOWS

__all__ = ["SANDBOX", "TUNING", "WORKFLOWS", "main", "run_worker"]

if __name__ == "__main__":
    main()
