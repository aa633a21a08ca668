export type { SharedConnection as Link } from './shared-connection.js';
