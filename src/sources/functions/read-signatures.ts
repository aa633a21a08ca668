import type { ts } from 'ts-morph';
import { PawlError } from '../../errors/errors.js';
import type { Compiler } from './compiler.js';
import { docOf, docOfDeclaration, mergeDocs } from './jsdoc.js';
import { documentFields } from './parameter-docs.js';
import { readParameters } from './parameters.js';
import { type Signature, SignatureFault } from './signature.js';
import { schemaOfFields } from './type-schema.js';

/** Describes each function that a module exports, and throws if there is none. */
export function readSignatures(compiler: Compiler): Signature[] {
  const { checker, file } = compiler;
  const module = checker.getSymbolAtLocation(file);
  const all = (module ? checker.getExportsOfModule(module) : [])
    // The module's own type leaves out what is exported only as a type.
    .filter(({ name }) => module && checker.getTypeOfSymbol(module).getProperty(name))
    .flatMap((exported) => readExport(compiler, exported) ?? []);
  if (all.length === 0) {
    const advice = 'Put "export" before each function that is to be a tool';
    throw new PawlError('invalid_definition', `${file.fileName} exports no functions. ${advice}.`);
  }
  const named = new Set(all.flatMap(({ name, isDefault }) => (isDefault ? [] : name)));
  return all.filter(({ name, isDefault }) => !(isDefault && named.has(name)));
}

function readExport(compiler: Compiler, exported: ts.Symbol): Signature | undefined {
  const { ts, checker } = compiler;
  const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
  const [call, overload] = checker.getTypeOfSymbol(symbol).getCallSignatures();
  if (!call) return undefined;
  const isDefault = exported.name === 'default';
  const declaredName = ts.getNameOfDeclaration(symbol.valueDeclaration)?.getText();
  const doc = mergeDocs(docOf(compiler, symbol), call.declaration && docOfDeclaration(compiler, call.declaration));
  const signature: Signature = {
    name: (isDefault && declaredName) || exported.name,
    ...(isDefault && { isDefault }),
    description: doc.description,
    required: [],
  };
  try {
    if (signature.name === 'default') throw new SignatureFault('it has no name for the model to use. Give it one');
    if (overload)
      throw new SignatureFault('it has overloads, and a tool has one schema. Export one with a single signature');
    if (isGenerator(compiler, call)) {
      throw new SignatureFault('it is a generator, and a tool has one result. Collect what it yields, and return that');
    }
    const readings = readParameters(compiler, call);
    const fields = readings.flatMap((reading) => reading.fields);
    signature.parameters = readings.map(({ parameter }) => parameter);
    signature.required = fields.flatMap(({ name, isOptional }) => (isOptional ? [] : name));
    const fault = readings.find((reading) => reading.fault)?.fault;
    return fault
      ? { ...signature, fault }
      : { ...signature, schema: schemaOfFields(compiler, documentFields(readings, doc)) };
  } catch (error) {
    if (error instanceof SignatureFault) return { ...signature, fault: error.message };
    throw error;
  }
}

/** The return type also tells of one that is wrapped, or that comes from a declaration file. */
function isGenerator({ checker }: Compiler, call: ts.Signature): boolean {
  if (call.declaration && 'asteriskToken' in call.declaration && call.declaration.asteriskToken) return true;
  const result = checker.getAwaitedType(call.getReturnType());
  return /^((Async)?(Generator|IterableIterator)|AsyncIterable)$/.test(result?.getSymbol()?.name ?? '');
}
