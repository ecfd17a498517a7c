export const SAMPLES = {
  Mixed: "Tokenization is unbelievably simple.\nお誕生日おめでとう！ 你好，世界 🦊",
  English: "The lowest bidder doesn't always win: we'll pay $1,234.50 for strawberries.",
  日本語: "ご注文の商品は、本日１５時に東京の倉庫から発送しました。",
  中文: "分词器先把文本切成小段，再合并字节。",
  Code: 'def greet(name):\n    return f"Hello, {name}!"\n<|endoftext|>',
  Emoji: "🦊 👍🏽 👩‍👩‍👧 🇯🇵 ❤️",
};

export const CORPUS = `low lower lowest, new newer newest, slow slower slowest.
The trainer counts every pair of neighbouring tokens in the text. The pair that it counts most \
often becomes a new token, and then the trainer counts again.
At the start every token is one byte. After a few merges the common words are tokens, and the \
rare words are still spelled with several. The more merges, the fewer tokens the text needs.
日本語の文字は三バイトです。日本語の単語も、何度も出れば一つのトークンになります。`;
