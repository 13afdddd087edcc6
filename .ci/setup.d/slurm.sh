# shellcheck shell=bash
# Slurm, on which launches are tested. The tests start their own daemons, on loopback.
export LOADLINE_SLURM_DAEMONS=/usr/sbin
if [ ! -x "$LOADLINE_SLURM_DAEMONS/slurmctld" ] || [ ! -x "$LOADLINE_SLURM_DAEMONS/slurmd" ] || ! command -v sbatch >/dev/null; then
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends slurmctld slurmd slurm-client munge
fi

# The slower tier also has a Kubernetes control plane, which takes 650 MB.
if [ -n "${LOADLINE_SLOW:-}" ]; then
  export LOADLINE_KUBERNETES="$TOOLS/kubernetes/bin"
  if [ ! -x "$LOADLINE_KUBERNETES/kube-apiserver" ]; then
    micromamba create -y -q -p "$TOOLS/kubernetes" -c conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd
  fi
fi
