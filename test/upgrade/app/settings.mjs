import { createAuth, directoryStore } from 'pawl';

const { address, storePath, encryptionKeys, authOptions, ...rest } = JSON.parse(process.env.UPGRADE_SETTINGS);

export const { ledgerPath, mcpUrl, providerUrl, release } = rest;
export const settings = { address, store: directoryStore(storePath), encryptionKeys };
export const auth = createAuth({ ...authOptions, store: settings.store });
