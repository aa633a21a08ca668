import { describe } from 'vitest';
import { opensRecordings } from './stores.js';

describe('a directory store', () => opensRecordings('directory'));
