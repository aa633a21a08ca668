import { describe } from 'vitest';
import { opensRecordings } from './stores.js';

describe('a postgres store', () => opensRecordings('postgres'));
