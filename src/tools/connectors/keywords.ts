export * from '../../json/schema-keywords.js';
