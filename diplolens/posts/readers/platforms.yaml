# Where each platform's export keeps a post's fields. The first entry that matches a record reads it.
# A field that the entry lacks is looked for under its usual names, which columns.py lists.
#
# Paths are dotted, and are listed with commas in order of preference. `a|b` is either key. In a
# list, a key is an item's index or its `type`. A table may have a whole path as a column's name.
#
#   when       The record has one path from each of these lists.
#   within     The objects in which the post may stand. "" is the record itself.
#   fields     id, text, account, time, language and link. `original` is a repost's full text, and
#              `reposter` its account where `account` is the first author's. Others serve `formats`.
#   marks      What makes a record a repost, quote or reply, or no post at all (`skip`): a path with
#              a value that is neither blank nor false, or `path=value`.
#   formats    A field put together from others: the first format whose parts all have values.
#              {key} is the id after its last slash, and {author} a repost's first author.
#   decode     What the exporter did to the text. markup.py has the decoders.
#   id_prefix  What the exporter put in front of the id.
#   ignore     Columns that do not mean what their names suggest.
#   compact    The entry is for nested JSON only, of which the output keeps just the fields,
#              with `repost_count` and `like_count` where the record has them.

- name: diplolens
  when: [id, status, text, account, time, repost]
  fields: {id: id, text: text, time: time}

# X

- &x_v1
  name: X API v1.1
  compact: true
  within: ["", data]
  when:
    - id_str
    - full_text|text, extended_tweet.full_text
    - user.screen_name|id_str|id, entities.hashtags|urls, extended_tweet.full_text,
      retweeted_status.full_text|text
  fields:
    id: id_str
    text: extended_tweet.full_text, full_text, text
    original: retweeted_status.extended_tweet.full_text, retweeted_status.full_text|text
    account: user.screen_name
    time: created_at
    language: lang
    repost_count: retweet_count
    like_count: favorite_count
  marks: {repost: retweeted_status, quote: quoted_status, reply: in_reply_to_status_id_str}
  formats: &x_link
    link: ["https://x.com/{account}/status/{id}", "https://x.com/i/status/{id}"]
  decode: [entities]

- <<: *x_v1
  name: X's own archive
  within: [tweet]
  when: [id_str, full_text]

- name: X API v2
  compact: true
  within: ["", data]
  when:
    - text
    - referenced_tweets|referenced_posts|edit_history_tweet_ids|edit_history_post_ids,
      note_tweet|note_post|__twarc, author.username
  fields:
    id: id
    text: note_tweet|note_post.text, text
    original: referenced_tweets|referenced_posts.retweeted|reposted.note_tweet|note_post.text,
      referenced_tweets|referenced_posts.retweeted|reposted.text
    account: author.username, username
    time: created_at
    language: lang
    repost_count: public_metrics.retweet_count|repost_count
    like_count: public_metrics.like_count
  marks:
    repost: referenced_tweets|referenced_posts.retweeted|reposted
    quote: referenced_tweets|referenced_posts.quoted
    reply: referenced_tweets|referenced_posts.replied_to
  formats: *x_link
  decode: [entities]

- name: Zeeschuimer
  compact: true
  within: [data.tweet, data, ""]
  when: ["rest_id, legacy.id_str"]
  fields:
    id: rest_id, legacy.id_str
    text: note_tweet.note_tweet_results.result.text, legacy.full_text
    original: legacy.retweeted_status_result.result.tweet.note_tweet.note_tweet_results.result.text,
      legacy.retweeted_status_result.result.tweet.legacy.full_text,
      legacy.retweeted_status_result.result.note_tweet.note_tweet_results.result.text,
      legacy.retweeted_status_result.result.legacy.full_text
    account: core.user_results.result.core|legacy.screen_name, user.screen_name
    time: legacy.created_at
    language: legacy.lang
    repost_count: legacy.retweet_count
    like_count: legacy.favorite_count
  marks:
    repost: legacy.retweeted_status_result.result, legacy.retweeted_status_id_str
    quote: quoted_status_result
    reply: legacy.in_reply_to_status_id_str
  formats: *x_link
  decode: [entities]

- name: twarc-csv
  when: [text, author.username, referenced_tweets.retweeted.id]
  fields: {id: id, text: text, account: author.username}
  marks:
    repost: referenced_tweets.retweeted.id
    quote: referenced_tweets.quoted.id
    reply: referenced_tweets.replied_to.id
  decode: [line breaks, entities]

- name: rtweet
  when: [text, status_id, is_retweet]
  fields: {id: status_id, text: text, original: retweet_text}
  marks: {repost: is_retweet, quote: is_quote, reply: reply_to_status_id}
  id_prefix: x
  ignore: [country]
  decode: [r, entities]

- name: academictwitteR
  when: [text, tweet_id, sourcetweet_type]
  fields: {id: tweet_id, text: text, original: sourcetweet_text, account: user_username}
  marks:
    repost: sourcetweet_type=retweeted
    quote: sourcetweet_type=quoted
    reply: in_reply_to_user_id
  formats: *x_link
  decode: [r, entities]

# Older releases have `content`, and newer ones `rawContent`.
- name: snscrape
  when: [rawContent|content, renderedContent|retweetedTweet]
  fields:
    id: id
    text: rawContent|content
    original: retweetedTweet.rawContent|content
    account: user.username, username
    time: date
  marks:
    repost: retweetedTweet, retweetedTweet.id
    quote: quotedTweet, quotedTweet.id
    reply: inReplyToTweetId
  ignore: [_type]
  decode: [entities]

- name: X's information operations
  when: [tweetid, tweet_text, tweet_time]
  fields:
    id: tweetid
    text: tweet_text
    account: user_screen_name
    time: tweet_time
    language: tweet_language
  marks: {repost: is_retweet, quote: quoted_tweet_tweetid, reply: in_reply_to_tweetid}
  decode: [entities]

- name: twint
  when: [tweet, username, created_at|conversation_id]
  fields: {text: tweet}
  marks: {repost: retweet=true, quote: quote_url}
  decode: [entities]

- name: minet, for X
  when: [text, timestamp_utc, retweeted_id]
  fields: {id: id, text: text, account: user_screen_name, time: timestamp_utc}
  marks: {repost: retweeted_id, quote: quoted_id, reply: to_tweetid}

# Bluesky

- name: Bluesky
  compact: true
  within: ["", data]
  when: ["record.text, post.record.text"]
  fields:
    id: uri, post.uri
    text: record.text, post.record.text
    account: author.handle, post.author.handle
    reposter: reason.by.handle
    time: record.createdAt|created_at, post.record.createdAt|created_at
    language: record.langs.0, post.record.langs.0
    repost_count: repostCount|repost_count, post.repostCount|repost_count
    like_count: likeCount|like_count, post.likeCount|like_count
  marks:
    repost: reason.by
    quote: record.embed.record, post.record.embed.record
    reply: record.reply, post.record.reply
  formats:
    link:
      - https://bsky.app/profile/{author}/post/{key}
      - https://bsky.app/profile/{account}/post/{key}

- name: Bluesky Jetstream
  when: [did, time_us, kind]
  fields:
    id: commit.rkey
    text: commit.record.text
    account: did
    time: commit.record.createdAt, time_us
    language: commit.record.langs.0
  marks:
    skip: kind=identity|account, commit.operation=delete, commit.record.subject
    quote: commit.record.embed.record
    reply: commit.record.reply
  formats:
    id: ["at://{account}/app.bsky.feed.post/{id}"]
    link: ["https://bsky.app/profile/{account}/post/{key}"]

- name: minet, for Bluesky
  when: [text, user_handle, timestamp_utc]
  fields:
    id: uri
    text: text
    account: user_handle
    reposter: repost_by_user_handle
    time: timestamp_utc
  marks: {repost: repost_by_user_handle, quote: quoted_uri, reply: to_post_uri}

# Telegram

- name: Telethon
  when: [peer_id|to_id, date, message|action]
  fields:
    id: id
    chat: peer_id|to_id.channel_id|chat_id|user_id
    text: message, rich_message
    time: date
  marks: {skip: _=MessageService, repost: fwd_from, reply: "reply_to, reply_to_msg_id"}
  formats: &in_chat
    id: ["{chat}/{id}"]
  decode: [telegram]

# pages.py adds `exported_chat`. A forward from a deleted account has a null `forwarded_from`.
- name: Telegram Desktop
  compact: true
  when: ["exported_chat, text_entities, rich_message", text|rich_message|action]
  fields:
    id: id
    chat: exported_chat.id
    text: text, rich_message
    account: from
    time: date_unixtime, date
  marks:
    skip: type=service
    repost: forwarded_from, forwarded_from=None
    reply: reply_to_message_id
  formats: *in_chat
  decode: [telegram]

# Other platforms

- name: Mastodon
  within: ["", data]
  when: [content, account.acct]
  fields:
    id: id
    text: content
    original: reblog.content
    account: account.acct
    language: language, reblog.language
    link: url, reblog.url
  marks: {repost: "reblog, reblog.id", quote: quote, reply: in_reply_to_id}
  decode: [html]

- name: Mastodon's own archive
  when: [actor, object, published]
  fields: {id: "object.id, id", text: object.content, account: actor, link: object.url}
  marks: {repost: type=Announce, reply: object.inReplyTo}
  ignore: [actor, type]
  decode: [html]

- name: Meta Content Library
  when: [creation_time, post_owner.id|name|username]
  fields:
    id: id
    text: text
    account: post_owner.username|name
    time: creation_time
    link: mcl_url
  marks: {repost: "shared_post_id, content_type=reshare"}

- name: CrowdTangle, for Facebook
  when: [Message, Post Created]
  fields: {text: Message, account: User Name|Page Name|Group Name, time: Post Created, link: URL}

- name: CrowdTangle, for Instagram
  when: [Description, Post Created, Account]
  fields: {text: Description, account: User Name|Account, time: Post Created, link: URL}

- name: VK
  when: [text, owner_id, from_id, date]
  fields:
    id: id
    owner: owner_id
    text: text, copy_history.0.text
    account: owner_id
  marks: {repost: copy_history}
  formats: {id: ["{owner}_{id}"], link: ["https://vk.com/wall{id}"]}

- name: weibo-crawler
  when: [正文, bid]
  fields: {id: id, text: 正文, original: 源微博正文, time: 完整日期|日期}
  marks: {repost: 正文=转发微博|轉發微博|转发|Repost, quote: 是否原创=False}

- name: Reddit
  within: ["", data]
  when: [subreddit, title, selftext]
  fields:
    id: id
    text: selftext, title
    title: title
    body: selftext
    account: author
    time: created_utc
  formats: {text: ["{title}\n{body}"]}
  decode: [entities]

- name: TikTok Research API
  when: [video_description, create_time]
  fields: {id: id|video_id, text: video_description, account: username|author_name}

# Media monitoring and annotation

- name: Brandwatch
  when: [Full Text|Snippet, Query Id|Query Name|Resource Id|Thread Entry Type]
  fields: {id: Resource Id, text: Full Text|Snippet, account: Author, time: Date, link: Url}
  marks:
    repost: Engagement Type=RETWEET, Thread Entry Type=share, X Repost of|Twitter Retweet of
    quote: Engagement Type=QUOTE
    reply: Engagement Type=REPLY, Thread Entry Type=reply
  ignore: [Country]

- name: Meltwater
  when: [Hit Sentence]
  fields:
    id: Tweet Id|Document ID
    text: Hit Sentence|Opening Text|Headline|Title
    account: Author Handle|Influencer|Twitter Screen Name|Author Name
    time: Date
    link: URL
  marks: {repost: Content Type=Repost, quote: Content Type=Quote, reply: Content Type=Reply}
  ignore: [Country]

- name: Label Studio
  when: [annotation_id, annotator]
  ignore: [created_at]
