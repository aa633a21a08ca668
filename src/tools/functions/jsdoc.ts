import type { ts } from 'ts-morph';
import type { Compiler } from './compiler.js';

/** What a comment says of one value. */
export interface Doc {
  description: string;
  tags: { name: string; text: string }[];
}

export const NO_DOC: Doc = { description: '', tags: [] };

/** Aliases can refer to each other in a ring, through arrays. */
const MAX_ALIASES = 8;

export function docOf({ checker }: Compiler, subject: ts.Symbol | ts.Signature | undefined): Doc {
  if (!subject) return NO_DOC;
  return {
    description: toText(subject.getDocumentationComment(checker)),
    tags: subject.getJsDocTags(checker).map(({ name, text }) => ({ name, text: toText(text) })),
  };
}

function toText(parts: ts.SymbolDisplayPart[] = []): string {
  const text = parts.map((part) => part.text).join('');
  return text.replace(/\r\n?/g, '\n').trim();
}

/** The first description, and the tags of all. Of two tags with one name, the first comment's is applied last. */
export function mergeDocs(...docs: (Doc | undefined)[]): Doc {
  return {
    description: docs.find((doc) => doc?.description)?.description.replace(/^-\s+/, '') ?? '',
    tags: docs.toReversed().flatMap((doc) => doc?.tags ?? []),
  };
}

/** Each `@param` of a function's comment by its name, such as `options.limit`, with the tags that follow it. */
export function parameterDocs({ tags }: Doc): Map<string, Doc> {
  const docs = new Map<string, Doc>();
  let current: Doc | undefined;
  for (const tag of tags) {
    const [, name, description = ''] = (tag.name === 'param' && /^(\S+)\s*(.*)$/s.exec(tag.text)) || [];
    if (name === undefined) {
      current?.tags.push(tag);
    } else {
      current = { description, tags: [] };
      docs.set(name, current);
    }
  }
  return docs;
}

/**
 * The comment on a parameter or a property, and on the named type that it has. The latter is found in the syntax,
 * because the checker forgets that `number` was written as `Cents`.
 */
export function docOfMember(compiler: Compiler, symbol: ts.Symbol | undefined): Doc {
  const declaration: (ts.Declaration & { type?: ts.TypeNode }) | undefined = symbol?.declarations?.[0];
  return mergeDocs(
    docOf(compiler, symbol),
    declaration && docOnSameLine(compiler, declaration),
    docOfTypeNode(compiler, declaration?.type, MAX_ALIASES),
  );
}

/** In a type that is written on one line, the parser gives a property's comment to nothing. So it is parsed alone. */
function docOnSameLine({ ts }: Compiler, node: ts.Declaration): Doc | undefined {
  const before = node.getFullText().slice(0, node.getLeadingTriviaWidth());
  if (!ts.isPropertySignature(node) || !/^[ \t]*\/\*\*.*$/.test(before)) return undefined;
  const [statement] = ts.createSourceFile('', `${before} type T = 0`, ts.ScriptTarget.ESNext, true).statements;
  const comment = statement && ts.getJSDocCommentsAndTags(statement).find(ts.isJSDoc);
  const textOf = (part?: ts.JSDoc | ts.JSDocTag): string => ts.getTextOfJSDocComment(part?.comment)?.trim() ?? '';
  const tags = (comment?.tags ?? []).map((tag) => ({ name: tag.tagName.text, text: textOf(tag) }));
  return { description: textOf(comment), tags };
}

function docOfTypeNode(compiler: Compiler, node: ts.TypeNode | undefined, aliasesLeft: number): Doc {
  const { ts, checker } = compiler;
  if (!node || aliasesLeft === 0) return NO_DOC;
  const inside = (child: ts.TypeNode | undefined): Doc => docOfTypeNode(compiler, child, aliasesLeft);
  if (ts.isParenthesizedTypeNode(node) || ts.isTypeOperatorNode(node)) return inside(node.type);
  if (ts.isArrayTypeNode(node)) return inside(node.elementType);
  if (ts.isUnionTypeNode(node)) {
    const members = node.types.filter((member) => !['null', 'undefined'].includes(member.getText()));
    return members.length === 1 ? inside(members[0]) : NO_DOC;
  }
  if (!ts.isTypeReferenceNode(node)) return NO_DOC;
  if (/^(Readonly)?Array$/.test(node.typeName.getText())) return inside(node.typeArguments?.[0]);
  // The comment on `Partial` or `Page` says nothing of this value.
  if (node.typeArguments) return NO_DOC;
  const named = checker.getSymbolAtLocation(node.typeName);
  const symbol = named && named.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(named) : named;
  const alias = symbol?.declarations?.find(ts.isTypeAliasDeclaration);
  return mergeDocs(docOf(compiler, symbol), docOfTypeNode(compiler, alias?.type, aliasesLeft - 1));
}
