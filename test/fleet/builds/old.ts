import { configWith, serviceTool } from './config.js';

export default configWith(serviceTool('fax', { approval: ({ isSensitive }) => isSensitive }));
