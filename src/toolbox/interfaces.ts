import { PawlError } from '../errors/errors.js';
import type { JsonObject } from '../json/values.js';
import { Catalogue } from '../tools/catalogue/catalogue.js';
import type { Connector, ToolList } from '../tools/source.js';
import { findSchemaFault, type Tool } from '../tools/tool.js';

/** A connector, as a toolbox lists it. */
export interface AgenticInterface {
  id: string;
  name: string;
  /** Empty if the connector is out of reach, or has a list for each user. */
  description: string;
  kind: Connector['kind'];
}

/** One of a connector's tools, before it is attached. */
export interface Operation {
  id: string;
  name: string;
  description: string;
  interface: AgenticInterface;
  /** The arguments, as JSON Schema. It is built when it is first read, and is empty if it cannot be. */
  readonly parameters: JsonObject;
}

type Caller = Parameters<Connector['operations']>[0];

/** The connectors from which a toolbox can take tools. */
export class Interfaces {
  private readonly connectors: Map<string, Connector>;
  /** An operation is known by its id, so that a copy of one can be attached too. */
  private readonly listed = new Map<string, Tool>();

  constructor(
    sources: ToolList,
    private readonly caller: Caller,
  ) {
    this.connectors = new Catalogue(sources).connectors;
  }

  async list(): Promise<AgenticInterface[]> {
    await Promise.all([...this.connectors.values()].map(({ internals }) => internals.list({})));
    return [...this.connectors].map(([id, connector]) => toInterface(id, connector));
  }

  async operationsOf(given: Pick<AgenticInterface, 'id'> | string): Promise<Operation[]> {
    const id = typeof given === 'string' ? given : given?.id;
    const connector = this.connectors.get(id);
    if (!connector) {
      const known = [...this.connectors.keys()].join(', ') || 'none; pass some as toolbox(tools, { connectors })';
      throw new PawlError(
        'invalid_argument',
        `There is no connector ${JSON.stringify(id)}. The toolbox has: ${known}.`,
      );
    }
    const tools = await connector.operations(this.caller);
    const owner = toInterface(id, connector);
    return tools.map((tool) => {
      const { name, description } = tool;
      this.listed.set(`${id}/${name}`, tool);
      return {
        id: `${id}/${name}`,
        name,
        description,
        interface: owner,
        get parameters(): JsonObject {
          return findSchemaFault(tool) === undefined ? structuredClone(tool.schema) : {};
        },
      };
    });
  }

  toolsOf(operations: readonly Pick<Operation, 'id'>[]): Tool[] {
    const tools = Array.isArray(operations)
      ? operations.map((operation) => this.listed.get(operation?.id))
      : [undefined];
    if (tools.every((tool) => tool !== undefined)) return [...new Set(tools)];
    throw new PawlError(
      'invalid_argument',
      'attachOperations() takes a list of what retrieveAgenticOperations() gave.',
    );
  }
}

function toInterface(id: string, { name, description, kind }: Connector): AgenticInterface {
  return { id, name, description, kind };
}
