import { isDeepStrictEqual } from 'node:util';
import type { ts } from 'ts-morph';
import { type Doc, type Member, parseComment, typeOfTag } from './comment.js';
import type { Compiler } from './compiler.js';

const NO_DOC: Doc = { description: '', tags: [], members: [] };

/** Aliases can refer to each other in a ring, through arrays. */
const MAX_ALIASES = 8;

export function docOf(compiler: Compiler, symbol: ts.Symbol | undefined): Doc {
  return mergeDocs(...(symbol?.declarations ?? []).map((node) => docOfDeclaration(compiler, node)));
}

export function docOfDeclaration(compiler: Compiler, node: ts.Node): Doc {
  const { ts } = compiler;
  if (ts.isJSDocTypedefTag(node)) return docOfTypedef(compiler, node);
  const parts = ts.isJSDocPropertyLikeTag(node) ? [node] : ts.getJSDocCommentsAndTags(node);
  const doc = mergeDocs(
    ...parts.map((part) => {
      const comment = ts.findAncestor(part, ts.isJSDoc);
      if (!comment || !ts.isJSDocPropertyLikeTag(part)) return docOfComment(compiler, comment);
      // The compiler ends a tag before its constraints.
      const { members } = parseComment(comment.getSourceFile().text.slice(part.pos, comment.end));
      const next = members.findIndex(({ path }, at) => at > 0 && path.join() === members[0]?.path.join());
      return docAt(next < 0 ? members : members.slice(0, next), members[0]?.path ?? []);
    }),
  );
  return doc.description || doc.tags.length > 0 ? doc : mergeDocs(doc, inheritedDoc(compiler, node));
}

/** One comment may declare several types. Its summary belongs to the first. */
function docOfTypedef({ ts }: Compiler, node: ts.JSDocTypedefTag): Doc {
  const comment = ts.findAncestor(node, ts.isJSDoc);
  if (!comment) return NO_DOC;
  const all = comment.tags?.filter(ts.isJSDocTypedefTag) ?? [];
  const at = all.indexOf(node);
  const text = comment.getSourceFile().text.slice(at === 0 ? comment.pos : node.pos, all[at + 1]?.pos ?? comment.end);
  const { description, tags } = parseComment(text);
  return { description: description || (ts.getTextOfJSDocComment(node.comment)?.trim() ?? ''), tags, members: [] };
}

/** The type that a declaration is written with, in TypeScript or in JSDoc. */
function typeNodeOf({ ts }: Compiler, node: (ts.Node & { type?: ts.TypeNode }) | undefined): ts.TypeNode | undefined {
  if (!node) return undefined;
  if (!ts.isJSDocPropertyLikeTag(node) && !ts.isJSDocTypedefTag(node)) return node.type ?? ts.getJSDocType(node);
  return node.typeExpression && ts.isJSDocTypeExpression(node.typeExpression) ? node.typeExpression.type : undefined;
}

/** A comment that only declares a type is not about the code below it. */
function docOfComment({ ts }: Compiler, comment: ts.JSDoc | undefined): Doc {
  const tags = comment?.tags ?? [];
  const declaresType = tags.some((tag) => ts.isJSDocTypedefTag(tag) || ts.isJSDocCallbackTag(tag));
  if (!comment || (declaresType && !tags.some(ts.isJSDocParameterTag))) return NO_DOC;
  return parseComment(comment.getSourceFile().text.slice(comment.pos, comment.end));
}

/** A property that is declared again with no comment keeps that of its base. */
function inheritedDoc(compiler: Compiler, node: ts.Node): Doc {
  const { ts, checker } = compiler;
  if (!ts.isPropertySignature(node) || !ts.isInterfaceDeclaration(node.parent)) return NO_DOC;
  const name = checker.getSymbolAtLocation(node.name)?.name ?? '';
  const bases = checker.getTypeAtLocation(node.parent).getBaseTypes() ?? [];
  return mergeDocs(...bases.map((base) => docOf(compiler, base.getProperty(name))));
}

/** The first description, and the tags of all. Of two tags with one name, the first comment's is applied last. */
export function mergeDocs(...docs: (Doc | undefined)[]): Doc {
  return {
    description: docs.find((doc) => doc?.description)?.description ?? '',
    tags: docs.toReversed().flatMap((doc) => doc?.tags ?? []),
    members: docs.toReversed().flatMap((doc) => doc?.members ?? []),
  };
}

/** What a list of `@param` tags says of the value at one path, and of those inside it. */
export function docAt(members: Member[], prefix: string[]): Doc {
  const inside = members
    .filter(({ path }) => prefix.every((name, at) => path[at] === name))
    .map((member) => ({ ...member, path: member.path.slice(prefix.length) }));
  const own = inside.filter(({ path }) => path.length === 0);
  return {
    description: own.findLast(({ description }) => description)?.description ?? '',
    tags: own.flatMap(({ tags }) => tags),
    members: inside.filter(({ path }) => path.length > 0),
  };
}

/**
 * The comment on a parameter or a property, and on the named type that it has. The latter is found in the syntax,
 * because the checker forgets that `number` was written as `Cents`.
 */
export function docOfMember(compiler: Compiler, symbol: ts.Symbol | undefined): Doc {
  const declaration = symbol?.declarations?.[0];
  return mergeDocs(
    docOf(compiler, symbol),
    declaration && compiler.ts.isPropertySignature(declaration) ? docBefore(declaration) : undefined,
    docOfTypeNode(compiler, typeNodeOf(compiler, declaration), MAX_ALIASES),
  );
}

/** The parser gives no comment to a destructured name, nor to a property in a type that is written on one line. */
export function docBefore(node: ts.Node): Doc | undefined {
  // A comment that ends the line above is about what is on that line.
  const before = node
    .getFullText()
    .slice(0, node.getLeadingTriviaWidth())
    .replace(/^[ \t]*\/\*\*.*\*\/[ \t]*\r?\n/, '');
  const comment = before.match(/\/\*\*.*?\*\//gs)?.at(-1);
  return comment === undefined ? undefined : parseComment(comment);
}

function docOfTypeNode(compiler: Compiler, node: ts.TypeNode | undefined, aliasesLeft: number): Doc {
  const { ts, checker } = compiler;
  if (!node || aliasesLeft === 0) return NO_DOC;
  const inside = (child: ts.TypeNode | undefined): Doc => docOfTypeNode(compiler, child, aliasesLeft);
  if (ts.isParenthesizedTypeNode(node) || ts.isTypeOperatorNode(node)) return inside(node.type);
  if (ts.isArrayTypeNode(node)) return inside(node.elementType);
  if (ts.isNamedTupleMember(node) || ts.isOptionalTypeNode(node) || ts.isRestTypeNode(node)) return inside(node.type);
  if (ts.isUnionTypeNode(node) || ts.isIntersectionTypeNode(node) || ts.isTupleTypeNode(node)) {
    const all = ts.isTupleTypeNode(node) ? node.elements : node.types;
    const parts = all.filter((part) => !['null', 'undefined'].includes(part.getText()));
    return parts.length === 1 ? inside(parts[0]) : docOfParts(compiler, node, parts, parts.map(inside));
  }
  if (ts.isTypeLiteralNode(node)) {
    const values = node.members.filter(ts.isIndexSignatureDeclaration).map(({ type }) => type);
    return docOfParts(compiler, node, values, values.map(inside));
  }
  if (!ts.isTypeReferenceNode(node)) return NO_DOC;
  const [name, [first, second] = []] = [node.typeName.getText(), node.typeArguments];
  if (/^(Readonly)?Array$/.test(name)) return inside(first);
  if (name === 'Record' && first?.getText() === 'string') return { ...NO_DOC, tags: inside(second).tags };
  // The comment on `Partial` or `Page` says nothing of this value, and its arguments could be used anywhere in it.
  if (node.typeArguments) return lostIn(node, node.typeArguments.map(inside));
  const named = checker.getSymbolAtLocation(node.typeName);
  const symbol = named && named.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(named) : named;
  const alias = symbol?.declarations?.find((one) => ts.isTypeAliasDeclaration(one) || ts.isJSDocTypedefTag(one));
  return mergeDocs(docOf(compiler, symbol), docOfTypeNode(compiler, typeNodeOf(compiler, alias), aliasesLeft - 1));
}

/** A tag reaches every part of its kind, so it holds only if all of those have it, as in `Cents | 'all'`. */
function docOfParts({ checker }: Compiler, whole: ts.TypeNode, parts: readonly ts.TypeNode[], docs: Doc[]): Doc {
  const tags = docs.find((doc) => doc.tags.length > 0)?.tags ?? [];
  const kinds = tags.map(({ name }) => typeOfTag(name));
  const isOfAnotherKind = (part: ts.TypeNode): boolean => {
    const kind = checker.typeToString(checker.getBaseTypeOfLiteralType(checker.getTypeFromTypeNode(part)));
    return /^(string|number|boolean|\{.*\})$/.test(kind) && !kinds.includes(kind);
  };
  const agrees = (part: ts.TypeNode, at: number): boolean =>
    docs[at]?.tags.length ? isDeepStrictEqual(docs[at].tags, tags) : isOfAnotherKind(part);
  return parts.every(agrees) ? { ...NO_DOC, tags } : lostIn(whole, docs);
}

function lostIn(whole: ts.TypeNode, docs: Doc[]): Doc {
  return { ...NO_DOC, tags: docs.flatMap(({ tags }) => tags.map((tag) => ({ ...tag, lostIn: whole.getText() }))) };
}
