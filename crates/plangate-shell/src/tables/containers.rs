//! Containers, clusters and virtual machines.

use super::Behavior::*;
use super::*;

const DELETE: Behavior = Risky("delete what it names");

const IN_WORKDIR: Inner = Inner { folder: "-w --workdir", ..IN_CONTAINER };

/// `docker run` and its like: options, an image or a container, then a command.
const IN_IMAGE: ProgramTable = TEXT
    .values("-e -u -w -v -p -h -l -m -c -a --workdir --volume --mount")
    .files("--env-file --cidfile")
    .long_options_take_values(
        "--rm --detach --interactive --tty --privileged --init --read-only --publish-all --no-deps --no-TTY \
        --build --service-ports --quiet --no-healthcheck --oom-kill-disable --sig-proxy --remove-orphans \
        --replace --latest",
    )
    .forms(&[("", Mounts("-v --volume --mount")), ("", Connects(Address::Image)), ("*", Runs(IN_WORKDIR))]);

const COMPOSE: ProgramTable = CLIENT.values("-p").files("-f --file --env-file --project-directory").forms(&[
    ("exec|run", Continues(&IN_IMAGE)),
    ("down -v|--volumes", Risky("delete the project's volumes")),
    ("rm", DELETE),
    ("ps|logs|ls|images|top|version", Reads),
]);

const COPY: ProgramTable =
    TOOL.operands(Operands::Transfers).values("-n -c --namespace --container").forms(&[("", Copies)]);

const BUILD: ProgramTable = CLIENT.operands(Operands::Mixed).values("-t --build-arg").files("-f --file");

const LOGS: ProgramTable = TEXT.forms(READS);

programs! {
    "docker" | "podman" | "nerdctl" | "finch" => CLIENT.values("-c -l -t -p -u").files("--file --config")
        .hosts(&[("-H --host", Address::Host)])
        .forms(&[
            ("exec|run|create", Continues(&IN_IMAGE)),
            ("container exec|run|create", Continues(&IN_IMAGE)),
            ("compose", Continues(&COMPOSE)),
            ("cp", Continues(&COPY)),
            ("build", Continues(&BUILD)),
            ("rm|rmi", DELETE),
            ("container|image|volume|service|stack|secret|config|node|pod|machine rm|remove", DELETE),
            ("* prune !network|builder|buildx", Risky("delete everything that is not in use")),
            ("system reset", Risky("delete every container, image and volume")),
            ("swarm leave -f|--force", Risky("break up the swarm")),
            ("push", Sends),
            ("push|pull", Connects(Address::Image)),
            ("image push|pull", Connects(Address::Image)),
            ("login", Connects(Address::Host)),
            ("ps|images|inspect|logs|version|info|top|stats|history|diff|port", Reads),
            ("* ls|list|inspect|df", Reads),
        ]),
    "docker-compose" | "podman-compose" => COMPOSE,
    "crictl" => CLIENT.forms(&[
        ("exec", Continues(&IN_IMAGE)),
        ("rm|rmi|rmp", DELETE),
        ("ps|pods|logs|images", Reads),
    ]),
    "kubectl" | "oc" | "k" | "microk8s.kubectl" => CLIENT.values("-n -c -l -o -p -L")
        .hosts(&[("-s", Address::Host)])
        .files("-f -k --filename --kubeconfig --kustomize --from-file --from-env-file")
        .links("--server")
        .switches("--all --all-namespaces --force --dry-run --stdin --tty --rm --quiet \
            --insecure-skip-tls-verify --raw --wait --now --recursive --watch --command --ignore-not-found \
            --help -A")
        .forms(&[
            ("exec|run|debug *", Runs(IN_POD)),
            ("rsh *", Runs(IN_CONTAINER)),
            ("cp", Continues(&COPY)),
            ("logs", Continues(&LOGS)),
            ("delete", DELETE),
            ("drain", Risky("evict every pod from a node")),
            ("replace --force", Risky("delete resources and create them again")),
            ("apply --prune", Risky("delete the resources that the files lack")),
            ("get ?secret|secrets|secret/*|secrets/* -o|--output|--template !-o=name|-o=wide",
                PrintsCredentials),
            ("config view --raw|--flatten", PrintsCredentials),
            ("create token", PrintsCredentials),
            ("whoami -t|--show-token", PrintsCredentials),
            ("get|describe|top|version|explain|events|diff|api-resources|cluster-info", Reads),
            ("config view|current-context|get-contexts", Reads),
            ("rollout status|history", Reads),
        ]),
    "k3s" | "microk8s" => TOOL.forms(&[("reset", Risky("reset the cluster")), ("!reset", Runs(HERE))]),
    "helm" => CLIENT.values("-n -o").files("-f --values --kubeconfig").forms(&[
        ("uninstall|delete|del|un", Risky("delete a release")),
        ("push", Sends),
        ("list|ls|status|history|get|show|version", Reads),
    ]),
    "helmfile" | "skaffold" | "tilt" | "kind" | "k3d" | "minikube" | "eksctl" | "kops" | "argocd" | "argo"
    | "flux" | "velero" | "istioctl" | "colima" | "limactl" | "multipass" => CLIENT.values("-n -p -e")
        .files("-f")
        .forms(&[(".. delete|destroy|uninstall|purge|rm", DELETE)]),
    "kubeadm" | "talosctl" => CLIENT
        .forms(&[("reset", Risky("reset the node")), ("token create|list", PrintsCredentials)]),
    "lxc" | "incus" => CLIENT.forms(&[("exec *", Runs(IN_POD)), (".. delete|rm", DELETE)]),
    "pct" | "qm" => CLIENT.forms(&[("exec *", Runs(IN_POD)), ("destroy|delsnapshot", DELETE)]),
    "virsh" => CLIENT.values("-c").forms(&[("destroy|undefine|*-delete|vol-wipe|pool-destroy", DELETE)]),
    "vboxmanage" => CLIENT.forms(&[("unregistervm|closemedium --delete", DELETE)]),
    "vagrant" => CLIENT.values("-c")
        .forms(&[("destroy", DELETE), ("ssh", RunsOption("-c --command", Venue::Host))]),
    "adb" => TOOL.values("-s").forms(&[("shell", Runs(ON_HOST)), ("reboot", Risky("stop the device"))]),
}
