"""What `allotter demo --kubernetes` shows."""

import shlex

from allotter_services.cli.consoles import err
from allotter_services.cli.demo_report import how_to_run, say, suggest
from allotter_services.cli.terminal import plain
from allotter_services.local.pods_demo import run_sample, scheduled_cluster
from allotter_services.local.stack import Report, Stack


def show_pods(stack: Stack, report: Report, *, stay: bool) -> None:
    err.print("Starting etcd, a Kubernetes API server and allotter's scheduler. No kubelet runs, so no pod starts.")
    folder = stack.folder.path / "kubernetes"
    with scheduled_cluster(stack, folder) as (server, scheduler):
        say("\nFour nodes have 18 GPUs. A gang of three pods comes first, and then three single ones:\n")
        for name, outcome in run_sample(server, scheduler):
            say(f"  {name:<15} {plain(outcome)}")
        allotter = how_to_run()
        if not stay:
            say("\nTry next:")
            suggest(("Leave it running, to use kubectl on it", f"{allotter} demo --kubernetes --stay"))
            return
        say(f"\nDashboard: {stack.parts['gateway'].address}\n\nCtrl-C stops it. Try next, in another terminal:")
        kubeconfig = shlex.quote(str(server.write_kubeconfig()))
        suggest(
            ("Point at this stack and cluster", f"{stack.folder.load_env_command}; export KUBECONFIG={kubeconfig}"),
            ("See why notebook waits", "kubectl describe pod notebook"),
            ("Make room for it", "kubectl delete pod serve-0 --force"),
            ("See the decisions behind the bindings", f"{allotter} allocations"),
        )
        stack.supervise(report)
