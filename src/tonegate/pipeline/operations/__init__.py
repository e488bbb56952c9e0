"""What unattended runs need: workspaces, processes, locks and servers."""
