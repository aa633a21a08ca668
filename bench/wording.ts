/** What both agents tell the model. It imports nothing, so that a workflow can import it. */
export const MODEL = 'mock-model';
export const INSTRUCTIONS = 'Read each record in turn.';
export const TOOL = { name: 'read_record', description: 'Read one record.' };
