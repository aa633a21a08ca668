import { PROBE_TIMEOUT_MS } from '../bounds.js';
import { runOnHost } from '../processes.js';

/**
 * Stands in for `apt-get` in a build. A manifest that was written for a container may install system packages, but
 * here the system is the worker's. So this succeeds if the list beside it has them all, and otherwise names the rest.
 */
export const APT_GET = `#!/bin/sh
action= missing=
for word; do
  case $word in -* | *::*) continue ;; esac
  if [ -z "$action" ]; then action=$word
  elif [ "$action" = install ]; then grep -qxF -e "\${word%%=*}" "$0.list" || missing="$missing $word"
  fi
done
[ -z "$missing" ] && exit 0
echo "A build cannot install system packages. Install these on the worker:$missing" >&2
exit 100
`;

// biome-ignore lint/suspicious/noTemplateCurlyInString: These are dpkg's fields.
const FORMAT = '${db:Status-Status} ${Package}, ${Provides}\n';

/** The worker's Debian packages and the names that they provide, one to a line. Other systems have none. */
export async function listSystemPackages(): Promise<string> {
  const lines = await runOnHost(['dpkg-query', '--show', `--showformat=${FORMAT}`], {
    timeoutMs: PROBE_TIMEOUT_MS,
  }).catch(() => []);
  const installed = lines.flatMap((line) => /^installed (.*)/.exec(line)?.[1]?.split(', ') ?? []);
  return installed.map((name) => `${name.split(' ')[0]}\n`).join('');
}
