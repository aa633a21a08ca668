import { readFileSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { Node, Project, SyntaxKind, ts } from 'ts-morph';

/**
 * `report` has every entry's exports, and then each declaration that they reach, with no comments, paths or private
 * members. `unreachable` names the types among those that no entry exports.
 */
export function describeDeclarations(): { report: string; unreachable: string[] } {
  const project = new Project({
    compilerOptions: { module: ts.ModuleKind.NodeNext, types: [], noLib: true },
    skipFileDependencyResolution: true,
    // Only Pawl's own declarations are reported, and those of its dependencies take seconds to load.
    resolutionHost: () => ({
      resolveModuleNames: (names, from) =>
        names.map((name) =>
          name.startsWith('.')
            ? { resolvedFileName: resolve(from, '..', name.replace(/\.js$/, '.d.ts')), extension: '.d.ts' }
            : undefined,
        ),
    }),
  });
  const reached = new Set<Node>();
  const entries = Object.entries(JSON.parse(readFileSync('package.json', 'utf8')).exports).flatMap(([entry, path]) => {
    if (!path.endsWith('.js')) return [];
    const file = project.addSourceFileAtPath(path.replace(/\.js$/, '.d.ts'));
    return [{ entry: entry.replace('.', 'pawl'), file }];
  });
  const lists = entries.map(({ entry, file }) => {
    const exports = [...file.getExportedDeclarations()].sort(([a], [b]) => a.localeCompare(b, 'en'));
    for (const [, nodes] of exports) for (const node of nodes) reached.add(node);
    return `${entry}\n${exports.map(([name]) => `  ${name}\n`).join('')}`;
  });

  const exported = new Set(reached);
  const byName = new Map();
  // A set's loop also visits what is added during it.
  for (const node of reached) {
    const references = node.getDescendantsOfKind(SyntaxKind.Identifier).filter((each) => !isHidden(each));
    for (const found of references.flatMap(declarationsOf)) reached.add(found);
    byName.set(node.getName(), [...(byName.get(node.getName()) ?? []), print(node)]);
  }
  const names = [...byName.keys()].sort((a, b) => a.localeCompare(b, 'en'));
  const report = [...lists, ...names.map((name) => `${byName.get(name).join('\n')}\n`)].join('\n');
  // A value that only stands behind `typeof`, or is the key of a brand, is no type.
  const isValue = (node) => Node.isVariableDeclaration(node) || Node.isFunctionDeclaration(node);
  const unreachable = [...reached]
    .filter((node) => !exported.has(node) && !isValue(node))
    .map((node) => `${relative('dist', node.getSourceFile().getFilePath())}: ${node.getName()}`);
  return { report, unreachable: unreachable.sort() };
}

/** `internals` is marked as no part of the API wherever it stands. */
function isHiddenMember(node: Node): boolean {
  const isPrivate = Node.isModifierable(node) && node.hasModifier(SyntaxKind.PrivateKeyword);
  return isPrivate || (Node.isPropertySignature(node) && node.getName() === 'internals');
}

function isHidden(node: Node): boolean {
  return node.getAncestors().some(isHiddenMember);
}

/** Only Pawl's own, and only those at the top of a file. */
function declarationsOf(identifier: Node): Node[] {
  const symbol = identifier.getSymbol();
  return ((symbol?.getAliasedSymbol() ?? symbol)?.getDeclarations() ?? []).filter(
    (node) =>
      node.getSourceFile().getFilePath().startsWith(resolve('dist')) &&
      (Node.isVariableDeclaration(node) || Node.isSourceFile(node.getParent())),
  );
}

function print(node: Node): string {
  const hidden = node.getDescendants().filter(isHiddenMember);
  let text = node.print({ removeComments: true });
  for (const member of hidden) text = text.replace(new RegExp(`\\n *${patternOf(member)}`), '');
  return (Node.isVariableDeclaration(node) ? `const ${text};` : text).replace(/^(export )?(declare )?/, '');
}

function patternOf(member: Node): string {
  return member
    .print({ removeComments: true })
    .replace(/[^\w\s]/g, '\\$&')
    .replace(/\s+/g, '\\s+');
}
